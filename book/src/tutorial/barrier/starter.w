u32 socket gate;

gate[] <- 1;
