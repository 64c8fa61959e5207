"""What the two papers' recipes share."""
