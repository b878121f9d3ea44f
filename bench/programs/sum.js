const amounts = [120, 80, 50];
console.log(`${amounts.length} orders, ${amounts.reduce((sum, amount) => sum + amount).toFixed(2)}`);
