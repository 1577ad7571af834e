"""Neural models and how they are run. Knows nothing of terminologies or pipelines."""
