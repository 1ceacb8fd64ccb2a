# SPDX-License-Identifier: Apache-2.0
import os
import time

import flask
from sqlalchemy import URL, Column, ForeignKey, Integer, Text, create_engine, select
from sqlalchemy.orm import Session, declarative_base, relationship

FIXED = os.environ.get("FIXED")
app = flask.Flask(__name__)
engine = create_engine(
    URL.create("postgresql+psycopg2", username="postgres", host="127.0.0.1")
)
Base = declarative_base()


class Customer(Base):
    __tablename__ = "customers"
    id = Column(Integer, primary_key=True)
    name = Column(Text)


class Order(Base):
    __tablename__ = "orders"
    id = Column(Integer, primary_key=True)
    customer_id = Column(ForeignKey("customers.id"))
    customer = relationship(Customer)


def fill_database():
    Base.metadata.create_all(engine)
    with Session(engine) as session:
        session.add_all(
            Order(customer=Customer(name=f"customer {number}")) for number in range(500)
        )
        session.commit()


def order_names(session):
    if FIXED:
        return list(session.scalars(select(Customer.name).join(Order)))
    names = []
    for order in session.scalars(select(Order)):
        names.append(order.customer.name)
    return names


def send_receipt():
    time.sleep(0.015)


@app.get("/orders")
def orders():
    with Session(engine) as session:
        names = order_names(session)
    send_receipt()
    return names


@app.get("/health")
def health():
    return "ok"


fill_database()
