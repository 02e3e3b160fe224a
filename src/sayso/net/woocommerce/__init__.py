"""What reading and changing WooCommerce's orders share: the key, and an order as a `Sale`."""
