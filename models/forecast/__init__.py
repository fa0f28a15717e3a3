"""What a site's own past says: when the pump will go to the grid, and whether it has stopped."""
