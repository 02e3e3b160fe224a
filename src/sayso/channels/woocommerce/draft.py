"""Drafts an action on a WooCommerce order."""

from sayso.channels.orders.drafter import OrderDrafter


class Drafter(OrderDrafter):
    order_key = item_key = r"[0-9]{1,20}"
    always_restocks = True
