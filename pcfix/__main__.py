from pcfix.cli import main

main()
