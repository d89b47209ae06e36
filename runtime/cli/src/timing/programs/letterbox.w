u32 socket mail;
u32 last;

i in [0, ∞) last <- mail[];
