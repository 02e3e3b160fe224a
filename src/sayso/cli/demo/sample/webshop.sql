-- The shop's new web shop, whose orders Sayso can cancel.
CREATE TABLE orders (
    number TEXT PRIMARY KEY, customer, email, status, items, total, refunded, delivered_on, invoice
);
INSERT INTO orders (number, customer, email, status, items, total, refunded) VALUES (
    '1049', 'Olive Brennan', 'olive@customer.example', 'being prepared', '1 x Merino cardigan',
    '119.00 EUR', '0.00 EUR'
);
