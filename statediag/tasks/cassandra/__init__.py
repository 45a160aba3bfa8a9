"""The syntax of Cassandra's `.pomdp` files."""
