-- A synthetic shop, as Rails and Devise would lay it out. Like many Rails schemas it declares no foreign keys.
create table ar_internal_metadata (name varchar(64) primary key, value varchar(255));

create table users (
  id integer primary key,
  email varchar(255) not null,
  encrypted_password varchar(255) not null,
  first_name varchar(255),
  last_name varchar(255),
  sign_in_count integer not null,
  current_sign_in_ip varchar(45),
  created_at timestamp null,
  deleted_at timestamp null
);

create table departments (id integer primary key, name varchar(255) not null);

create table aisles (id integer primary key, department_id integer not null, name varchar(255) not null);

create table products (
  id integer primary key,
  aisle_id integer not null,
  name varchar(255) not null,
  price decimal(10, 2) not null,
  discontinued_at timestamp null
);

create table orders (
  id integer primary key,
  user_id integer,
  state varchar(32) not null,
  total decimal(12, 2) not null,
  created_at timestamp null,
  completed_at timestamp null
);

create table line_items (
  id integer primary key,
  order_id integer not null,
  product_id integer not null,
  quantity integer not null,
  price decimal(10, 2) not null
);
