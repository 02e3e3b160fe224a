// Shows notifications, and a plain page when there is no connection. It stores no other page.
"use strict";

const CACHE = "offline";
const OFFLINE_PAGE = "/offline";
const ITS_FILES = ["/static/frame.css", "/static/sayso.css", "/static/icon.svg"];

addEventListener("install", (event) => {
  skipWaiting();
  event.waitUntil(caches.open(CACHE).then((cache) => cache.addAll([OFFLINE_PAGE, ...ITS_FILES])));
});

// A form is left to the browser, so that nothing here can send it twice.
addEventListener("fetch", (event) => {
  const { request } = event;
  const stored = request.mode === "navigate" ? OFFLINE_PAGE : new URL(request.url).pathname;
  if (request.method !== "GET" || !(request.mode === "navigate" || ITS_FILES.includes(stored))) return;
  event.respondWith(fetch(request).catch(() => caches.match(stored)));
});

addEventListener("push", (event) => {
  const { title, body, path, tag } = event.data.json();
  const pictures = { icon: "/static/icons/app-192.png", badge: "/static/icons/badge-96.png" };
  event.waitUntil(registration.showNotification(title, { body, tag, renotify: true, data: path, ...pictures }));
});

// An open page may hold typed words, so it is reused only if it is the one that is wanted.
async function show(path) {
  const windows = await clients.matchAll({ type: "window", includeUncontrolled: true });
  const same = windows.find(({ url }) => new URL(url).pathname === path);
  return same ? same.focus() : clients.openWindow(path);
}

addEventListener("notificationclick", (event) => {
  event.notification.close();
  event.waitUntil(show(event.notification.data));
});
