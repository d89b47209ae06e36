

  /* Two lines,
   * moved as one. */
xp   param N=4 ;   // how many
sp socket rx[[dir = in,id=3]] , tx;// both ways
sp a [ n = N ]address( & b )={ 1,-2 ,{ } };



struct pair
{
sp x,
y;
union{u32 u;xp h[2];};
}p;
filter f [counter]={ .limit=3,.socket=rx };
function low < T > (T v[],xp n)->T{

if(n>0&&
v[0]<0){return - -v[0];}else if(!n)
return(T)0:sp;
else
{
∀i∈[0,n)
forall j in[i..] v[i]<+-i?1:- 1;
// the end

}
n ++;while(n) ;
}
#pragma uthread enable off
[[dot.state( on )]]∀i in [0,∞) p.x=∑(sp)rx[]*a[ i+1 ];
wv : tx[ ]←low(a /* all */ ,
N);
forever main dispatch (rx){
wavelet (xp i)with f(i)
{ }
}
