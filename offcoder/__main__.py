from offcoder.cli import main

main()
