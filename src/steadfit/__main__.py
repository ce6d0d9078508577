from steadfit._cli.app import main

main()
