"""What any program needs: threads, progress, forks, resources, locks, files that appear whole."""
