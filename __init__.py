"""Tell whether a pond pump runs on battery or grid, from the battery's voltage and current."""
