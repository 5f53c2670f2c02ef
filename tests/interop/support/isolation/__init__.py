"""What test_isolation.py calls, and on whose things."""
