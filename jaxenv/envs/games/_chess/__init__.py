"""What chess and Gardner's chess share."""
