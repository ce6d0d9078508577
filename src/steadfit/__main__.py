from steadfit._cli.main import main

main()
