// Opens its switch on arrival, and times its wait for the release. The member at (1, 1) arrives late.
sp socket line;
wv const ADVANCE = {0x9249, 0x0940};
u16 timer[1] address(0x7b30);
u16 timer_control[1] address(0x7b34);
xp place[2] address(0x7c45);
u16 wait_time;
xp finished;

main {
    timer_control[0] = 4;
    sp to_come = 1.0;
    while (to_come > 0.0) {
        if (place[1] == 1 && place[0] == 1) {
            u16 since = timer[0];
            u16 idled = 0;
            while (idled < 1000) idled = timer[0] - since;
        }
        u16 arrival = timer[0];
        line[] <- control(ADVANCE);
        sp token = line[];
        to_come = line[];
        wait_time = timer[0] - arrival;
        finished += 1;
    }
}
