"""Model calls, their failures, prices and the budget."""
