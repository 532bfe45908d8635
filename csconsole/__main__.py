from csconsole.cli import main

main()
