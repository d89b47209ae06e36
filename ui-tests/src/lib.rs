//! Kernels, a module and a layout for the tests to use from another crate.

use tungsten::{paint, tungsten};

tungsten! {
    /// Arithmetic to import.
    pub module arithmetic {
        function triple(xp value) { return 3 * value; }
    }

    /// Sends `COUNT` multiples of three.
    pub kernel talker {
        import arithmetic;
        xp param COUNT;
        socket tx;
        forall i in [0..COUNT] {
            xp multiple = triple(i);
            tx[] <- multiple;
        }
    }

    /// Receives `COUNT` values.
    pub kernel listener {
        xp param COUNT;
        socket rx;
        xp heard[COUNT];
        forall i in [0..COUNT] heard[i] <- rx[];
    }
}

paint! {
    /// A talker, and a listener to its right.
    pub layout Chat(COUNT = 4) {
        let wire = color()
        let from = paint(code(tile() 'talker [tx:wire COUNT:COUNT]) wire [C>R])
        let to = paint(code(tile() 'listener [rx:wire COUNT:COUNT]) wire [L>C])
        hstack(from name(to 'ear))
    }
}
