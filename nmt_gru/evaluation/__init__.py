"""sacreBLEU scores and their reports."""
