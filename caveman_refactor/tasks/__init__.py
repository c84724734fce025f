"""What each command wants changed. None of them knows how a change lands."""
