use tungsten::{paint, tungsten};

tungsten! {
    /// Replaces `mean` with the mean of `own` and the partner's `own`.
    kernel trader {
        xp param LEN;
        sp socket outgoing, incoming;
        sp own[k=LEN], mean[k=LEN];

        let k in [0..LEN];
        forall k outgoing[] <- own[k];
        forall k mean[k] <- own[k] + incoming[];
        forall k mean[k] <- mean[k] * 0.5;
    }
}

paint! {
    /// Two traders side by side, with one color for each direction.
    layout Exchange(LEN = 256) {
        let eastward = color()
        let westward = color()

        let west = code(tile() 'trader [outgoing:eastward incoming:westward LEN:LEN])
        west : paint(eastward [C>R])
        west : paint(westward [R>C])

        let east = code(tile() 'trader [outgoing:westward incoming:eastward LEN:LEN])
        east : paint(westward [C>L])
        east : paint(eastward [L>C])

        name(hstack(west east) 'pair)
    }
}

fn main() {}
