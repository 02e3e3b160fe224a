"""Drafts an action on a Shopify order."""

from sayso.channels.orders.drafter import OrderDrafter


class Drafter(OrderDrafter):
    order_key = r"gid://shopify/Order/[0-9]{1,20}"
    item_key = r"gid://shopify/LineItem/[0-9]{1,20}"
