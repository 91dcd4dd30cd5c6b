from depthlab_trainer.cli import main

main()
