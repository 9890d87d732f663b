from dataclasses import dataclass


@dataclass
class Customer:
    full_name: str
    city: str
