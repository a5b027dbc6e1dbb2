"""Pure tasks, their cache and the scheduler that runs them."""
