"""What is stored: one container for arrays, a version for each kind, and the migrations."""
