"""What the commands that write no leaderboard show."""
