"""Takes inputs to outputs through a job: names, failures and reports."""
