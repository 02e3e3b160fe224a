server:
  listen: 127.0.0.1:PORT
reviewers:
  owner: {}
mailboxes:
  support:
    kind: maildir
    address: support@shop.example
    path: inbox
    outbox: sent
    since: 2000-01-01
    authserv_id: mx.shop.example
    from_name: Larch & Wool
    signature: Larch & Wool
records:
  orders:
    kind: file
    path: orders.csv
    columns:
      id: order
      status: status
      contacts: email
      name: customer
      date: ordered_on
      shipped_on: shipped_on
      estimated_on: estimated_on
      delivered_on: delivered_on
      refunded_on: refunded_on
      carrier: carrier
      tracking_number: tracking
      tracking_url: tracking_link
      items: items
      total: total
      refunded: refunded
      address: address
      invoice: invoice
  webshop:
    kind: sql
    path: webshop.db
    table: orders
    columns:
      id: number
      status: status
      contacts: email
      name: customer
      items: items
      total: total
      refunded: refunded
      delivered_on: delivered_on
      invoice: invoice
accounts:
  webshop:
    kind: http
    endpoints:
      cancel:
        url: http://127.0.0.1:PORT/demo/webshop/cancel
        secret_headers: {X-Key: WEBSHOP_KEY}
desks:
  main:
    mailbox: support
    records: [orders, webshop]
    actions:
      account: webshop
      cancel: {endpoint: cancel, arguments: {order: "{order_id}"}, refunds: true}
    answers: help
    find_by_sender: true
    approval_ttl_minutes: 1440
    playbooks:
      status: {}
      return: {within_days: 30}
      exchange: {within_days: 30}
      cancel: {}
      address_change: {}
      damaged: {}
      refund_status: {}
      invoice: {}
      question: {}
      thanks: {}
    saved_replies:
      We are on it: "Hello {first_name},\n\nWe are looking into it, and will write again soon."
