"""What the commands of `bifrost` share in showing tasks to a person."""
