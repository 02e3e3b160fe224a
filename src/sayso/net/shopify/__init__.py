"""What reading and changing Shopify's orders share: the sign-in, and an order as a `Sale`."""
