"""What a driver can see from the road, and the masts that stand beside it."""
