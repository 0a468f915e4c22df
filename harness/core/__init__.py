"""The frozen data that every other part shares: tables, protocols, options and results."""
