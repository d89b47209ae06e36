use tungsten::build::*;

fn main() {
    let k = KernelBuilder::new("worker");
    let (count, total) = (k.global("count", Xp), k.global("total", Sp));
    k.run(total.set(count));
}
