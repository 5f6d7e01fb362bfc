from tutee.vision.worker import main

main()
