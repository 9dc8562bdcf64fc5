"""Reading the application's data and taking an analysis through it: in memory, or in ranges of users."""
