"""What a person reads, built once as the plain values of `blocks`. Each face only draws them."""
