// ANCHOR: program
use tungsten::plural::{Machine, Max};

fn main() -> tungsten::Result<()> {
    let machine = Machine::new(4, 3)?;
    let value = machine.iproc() + 1;
    let steps = machine.splat(0);

    machine.repeat_while(
        || value.ne(1),
        || {
            steps.assign(&steps + 1);
            machine
                .when((&value & 1).eq(0), || value.assign(&value >> 1))?
                .otherwise(|| value.assign(&value * 3 + 1))
        },
    )?;

    println!("steps: {:?}", steps.to_vec()?);
    println!("at most {}, after {} cycles", steps.reduce(Max)?, machine.cycles()?);
    Ok(())
}
// ANCHOR_END: program

fn moves() -> tungsten::Result<()> {
    // ANCHOR: moves
    use tungsten::plural::{Compass, Sum};

    let machine = Machine::new(6, 1)?;
    let digit = machine.load(&[3, 1, 4, 1, 5, 9]);
    println!("from the east: {:?}", digit.xnet(Compass::E, 1).to_vec()?);
    println!("reversed:      {:?}", digit.router(5 - machine.iproc()).to_vec()?);
    println!("running sum:   {:?}", digit.scan(Sum).to_vec()?);
    // ANCHOR_END: moves
    Ok(())
}

fn divide() -> tungsten::Result<()> {
    let machine = Machine::new(4, 1)?;
    // ANCHOR: divide
    let share = 12 / machine.iproc();
    println!("{:?}", share.to_vec()?);
    // ANCHOR_END: divide
    Ok(())
}

fn pack() -> tungsten::Result<()> {
    // ANCHOR: pack
    let machine = Machine::new(6, 1)?;
    let digit = machine.load(&[3, 1, 4, 1, 5, 9]);
    let packed = machine.splat(0);
    machine.when(digit.gt(3), || packed.set_router(machine.enumerate(), &digit))?;
    println!("{:?}", packed.to_vec()?);
    // ANCHOR_END: pack
    Ok(())
}

#[test]
fn output() {
    super::prints("plural", main);
    super::prints("plural_moves", moves);
    super::prints("plural_divide", divide);
    super::prints("plural_pack", pack);
}
