"""The one place that knows both the document and the algorithms: facts, tasks, and the plan of what to run next."""
