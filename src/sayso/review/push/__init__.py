"""Web push: tells a reviewer's devices that something waits, and never what a customer wrote.

- `subscriptions` keeps the devices, and `waiting` lists what one reviewer could be told of.
- `notifier` decides when a device is told, and `protocol` posts to the browser's push service.
"""
