from circle_tui.cli import main

main()
