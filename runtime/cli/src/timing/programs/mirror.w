xp param COUNT;
u32 socket there, back;

∀i in [0, COUNT) back[] <- there[];
