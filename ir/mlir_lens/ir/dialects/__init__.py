"""What is known about ops: the generated table and the facts that exist only in C++."""
