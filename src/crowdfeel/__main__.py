from crowdfeel.cli import main

main()
