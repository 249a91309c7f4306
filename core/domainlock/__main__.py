from domainlock.command.main import main

main()
