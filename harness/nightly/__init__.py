"""What a job keeps from night to night: its history and baselines, its gates, and scores that it can reuse."""
