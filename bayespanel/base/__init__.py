"""What every other folder uses: messages, checks, result types and stored files."""
